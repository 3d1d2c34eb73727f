"""Hamming and Jaccard distances between rows of packed bits. Both follow from the count of bits that differ."""

import numpy as np

from nearkin.kernels.answers import Answers, accept, begin, finish, is_allowed, reach
from nearkin.kernels.ir import count_bits
from nearkin.kernels.jit import Array, inlined, kernel

BLOCK = 256  # rows


@inlined
def _differences(block: Array, query: Array, counts: Array) -> int:
    """Fill `counts` for one block, and return the least."""
    for row in range(len(counts)):
        counts[row] = 0
    for word in range(0, len(query) - 3, 4):
        words, one, two, three, four = block[word:], query[word], query[word + 1], query[word + 2], query[word + 3]
        for row in range(len(counts)):
            first_half = count_bits(words[0, row] ^ one) + count_bits(words[1, row] ^ two)
            counts[row] += first_half + count_bits(words[2, row] ^ three) + count_bits(words[3, row] ^ four)
    for word in range(len(query) // 4 * 4, len(query)):
        one = query[word]
        for row in range(len(counts)):
            counts[row] += count_bits(block[word, row] ^ one)
    least = np.int32(2**31 - 1)
    for row in range(len(counts)):
        least = min(least, counts[row])
    return int(least)


@kernel
def scan(
    blocks: Array, sizes: Array, queries: Array, query_sizes: Array, is_jaccard: bool, counts: Array, answers: Answers
) -> None:
    """`blocks` is int64 (blocks, words, BLOCK). Sizes are the numbers of bits set. `counts` is int32 (BLOCK,)."""
    begin(answers)
    for number in range(len(blocks)):
        own_sizes = sizes[number * BLOCK : (number + 1) * BLOCK]
        for query in range(len(queries)):
            least, limit = _differences(blocks[number], queries[query], counts), reach(answers, query)
            # With d bits differing, the union has at most d more than the query, so Jaccard is at least d / (size + d).
            if (least / max(query_sizes[query] + least, 1) if is_jaccard else least) > limit:
                continue
            for row in range(len(own_sizes)):
                distance = float(counts[row])
                if is_jaccard:
                    distance /= max((query_sizes[query] + own_sizes[row] + counts[row]) // 2, 1)
                if distance <= limit and is_allowed(answers, number * BLOCK + row):
                    accept(answers, query, distance, number * BLOCK + row)
                    limit = reach(answers, query)
    finish(answers)
