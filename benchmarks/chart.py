"""Draw the first table of docs/benchmarks.md as docs/speed.png: python -m benchmarks.chart"""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
summary = (DOCS / "benchmarks.md").read_text("utf-8").split("\n## ")[0]
rows = re.findall(r"^\| (.+?) \| (.+?) \| ([\d.]+) \|$", summary, re.M)[::-1]
figure = Figure(figsize=(8, 0.3 * len(rows) + 1), layout="constrained")
ax = figure.subplots()
bars = ax.barh([work for work, _, _ in rows], [float(ratio) - 1 for *_, ratio in rows], left=1, color="#4477aa")
ax.bar_label(bars, [f" {ratio}x {peer}" for _, peer, ratio in rows], fontsize=9)
ax.set(xscale="log", xlim=(1, 3000), xlabel="Speed-up over the named peer, on two CPU cores", ymargin=0.01)
ax.set_xticks([1, 2, 5, 10, 30, 100, 300], ["1", "2", "5", "10", "30", "100", "300"])
ax.minorticks_off()
ax.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "speed.png", dpi=110)
