"""Compress a photograph to 16 colours: python examples/compress_photo.py [photo] [output]"""

import argparse
import time

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

import anyclust

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photo", nargs="?", help="by default, a sample that comes with scikit-learn")
parser.add_argument("output", nargs="?", default="photo-16-colours.png")
arguments = parser.parse_args()

photo = np.asarray(Image.open(arguments.photo).convert("RGB")) if arguments.photo else load_sample_image("china.jpg")
pixels = photo.reshape(-1, 3)

seconds = []
for _ in range(2):  # The first fit after installing also compiles the kernels.
    start = time.perf_counter()
    model = anyclust.KMeans(16, random_state=0).fit(pixels)
    seconds.append(time.perf_counter() - start)

picture = Image.fromarray(model.labels_.astype(np.uint8).reshape(photo.shape[:2]))
picture.putpalette(model.cluster_centers_.round().astype(np.uint8).tobytes())
picture.save(arguments.output)

print(f"{len(pixels):,} pixels in 16 colours, off by {np.sqrt(model.inertia_ / pixels.size):.1f} of 255 (RMS)")
print(f"fit: {seconds[1]:.3f} s (first in this process: {seconds[0]:.3f} s), backend: {anyclust.backend_of(pixels)}")
print(f"saved {arguments.output}")
