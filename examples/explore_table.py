"""From a table of wines to clusters that are validated, described and drawn in wines.png."""

from matplotlib import pyplot
from sklearn.datasets import load_wine

from anyclust import PCA, KMeans, StandardScaler, choose_k, describe, metrics, plot

table, cultivars = load_wine(return_X_y=True, as_frame=True)
pca = PCA(0.9)  # The columns are in different units, so they are scaled first.
reduced = pca.fit_transform(StandardScaler().fit_transform(table))
choice = choose_k(KMeans(random_state=0), reduced, range(2, 9), method="silhouette")
labels = choice.best_estimator.labels_
print(choice, describe(table, labels), sep="\n\n")
print(f"\nadjusted Rand index against the cultivars: {metrics.adjusted_rand_score(cultivars, labels):.2f}")

figure, axes = pyplot.subplots(2, 2, figsize=(11, 8), layout="constrained")
plot.scree(pca, ax=axes[0, 0])
plot.elbow(choice, ax=axes[0, 1])
plot.clusters(table, labels, scale=True, ax=axes[1, 0])
plot.silhouette(reduced, labels, ax=axes[1, 1])
figure.savefig("wines.png")
