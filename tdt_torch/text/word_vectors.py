"""English word vectors that need no download: those packaged with WordLlama.

Its files are read directly, since importing it sets up logging and its loader can use the network.
"""

from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from scipy.sparse import csr_array
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import normalize

from tdt_torch.compute.devices import CPU
from tdt_torch.compute.sums import SparseRows

TURNS_AT_ONCE = 20_000


def summed_vectors(bags: csr_array, words: list[str]) -> np.ndarray:
    """[num_turns, 256]: the sum of the vectors of each bag's words, at unit length or 0."""
    by_word = SparseRows.of(_pieces(words), CPU).times(_files()[1])
    vectors = torch.empty(bags.shape[0], by_word.shape[1], dtype=torch.float16)
    for start in range(0, len(vectors), TURNS_AT_ONCE):
        turns = slice(start, start + TURNS_AT_ONCE)
        vectors[turns] = normalize(SparseRows.of(bags[turns], CPU).times(by_word))
    return vectors.numpy()


def forget_word_vectors() -> None:
    """Free the memory that the vectors take. They are read again if they are needed."""
    _files.cache_clear()


def _pieces(words: list[str]) -> csr_array:
    """[num_words, num_pieces]: the pieces that each word is spelt with.

    Words arrive in lower case. One that takes fewer pieces with a capital is known in that form.
    """
    tokenizer, table = _files()
    forms = words + [word.capitalize() for word in words]
    ids = [found.ids for found in tokenizer.encode_batch(forms, add_special_tokens=False)]
    spelt = [min(pair, key=len) for pair in zip(ids, ids[len(words) :], strict=False)]
    pieces = np.array([piece for word in spelt for piece in word], np.int32)
    starts = np.cumsum([0, *map(len, spelt)], dtype=np.int32)
    return csr_array((np.ones(len(pieces), "f4"), pieces, starts), shape=(len(words), len(table)))


@cache
def _files() -> tuple[Any, Tensor]:
    package = distribution("wordllama")
    rules = package.locate_file("wordllama/tokenizers/l2_supercat_tokenizer_config.json")
    (table,) = load_file(
        str(package.locate_file("wordllama/weights/l2_supercat_256.safetensors"))
    ).values()
    tokenizer: Any = Tokenizer.from_file(str(rules))
    # From version 1 a tokenizer must be compiled, while sentence-transformers needs an earlier one.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer, table.float()
