"""Print the seconds of one exact sweep by whichever tdt_torch is first on the PYTHONPATH.

    python benchmarks/exact_sweep.py DOCUMENTS.npz

It uses only what release 0.1.0 has too, so that `benchmarks.speed` can compare two checkouts.
"""

import sys
import time

import numpy as np
import torch
from scipy.sparse import csr_array

from tdt_torch.plda.fit import Watch, fit
from tdt_torch.plda.layout import Documents
from tdt_torch.plda.options import ModelOptions

saved, ends = np.load(sys.argv[1]), []
bags = csr_array((saved["data"], saved["indices"], saved["indptr"]))
documents = Documents(bags, saved["sessions"], saved["own_topics"], int(saved["num_shared"]))
watch = Watch(on_round=lambda _: ends.append(time.perf_counter()))
options = ModelOptions(alpha=0.01, sweeps=20, exact=True)
fit(documents, int(saved["num_topics"]), options, 0, torch.device("cpu"), watch)
print((ends[1] - ends[0]) / 10)  # The first round of ten also pays for the set-up.
