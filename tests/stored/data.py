"""The data behind the stored models. They need no random generator, whose streams drift."""

import numpy as np

ROWS = np.arange(60)
NAMES = ("age", "dose", "noise")
X = np.column_stack([np.sin(1.7 * ROWS), np.cos(0.9 * ROWS + 1), (ROWS * 7 % 11 - 5) / 5])
TARGETS = X @ [1.5, -2, 0] + 0.5 + np.sin(ROWS**2.0)
LABELS = (TARGETS + 2 * np.cos(ROWS**2 / 3) > 0.5).astype(float)
WEIGHTS = 1.0 + ROWS % 3
