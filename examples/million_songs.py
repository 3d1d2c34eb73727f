"""Put a million songs in 10,000 clusters, and find the five most like each. An argument sets another count."""

import sys
import time

import numpy as np

import nearkin as nk


def made_up_songs(count):
    """64 numbers a song, which stem from 24 traits, around 200 genres."""
    random = np.random.default_rng(0)
    genres, mixing = random.standard_normal((200, 24), np.float32), random.standard_normal((24, 64), np.float32) / 5
    songs = np.empty((count, 64), np.float32)
    for part in np.array_split(songs, 20):
        traits = genres[random.integers(200, size=len(part))] + 0.7 * random.standard_normal(
            (len(part), 24), np.float32
        )
        part[:] = traits @ mixing + 0.1 * random.standard_normal(part.shape, np.float32)
    return songs


if __name__ == "__main__":
    songs = made_up_songs(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
    began = time.perf_counter()
    index = nk.build_index(songs, target_recall=0.95, clusters=len(songs) // 100)
    similar = index.graph(k=5)
    print(f"{len(songs):,} songs in {time.perf_counter() - began:.1f} s, at recall {index.recall:.3f}")
    print("Most like song 0:", similar.ids[0].tolist())
    print("Others in its cluster:", len(index.cluster_mates([0])[0]))

    index = index.with_rows(songs[0] + 0.01)
    print("Most like a cover of it:", index.like(len(songs), k=5).ids[0].tolist())
