"""Find the 8s among handwritten digits: choose C on a validation set, and report F1 on a test set."""

from sklearn.datasets import load_digits

from anyclust import SVC, evaluation, metrics

X, digits = load_digits(return_X_y=True)
is_eight = digits == 8
X_train, X_val, X_test, y_train, y_val, y_test = evaluation.train_val_test_split(
    X, is_eight, stratify=is_eight, random_state=0
)

# With one 8 in ten rows, accuracy flatters a model that finds none. F1 does not.
print(f"accuracy of always saying no: {1 - y_val.mean():.3f}")
models = {C: SVC(C=C).fit(X_train, y_train) for C in (0.01, 0.1, 1, 10, 100)}
scores = {C: metrics.f1_score(y_val, model.predict(X_val)) for C, model in models.items()}
for C, model in models.items():
    print(f"C = {C:<4}  validation accuracy {model.score(X_val, y_val):.3f}, F1 {scores[C]:.3f}")

# The best validation score was picked for being high. Only rows that had no say in that give a fair figure.
best = max(scores, key=scores.get)
predicted = models[best].predict(X_test)
print(f"chosen C: {best}")
print(f"test precision: {metrics.precision_score(y_test, predicted):.3f}")
print(f"test recall: {metrics.recall_score(y_test, predicted):.3f}")
print(f"test F1: {metrics.f1_score(y_test, predicted):.3f}")
