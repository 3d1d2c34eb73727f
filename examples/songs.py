"""Continue a playlist, from other playlists and from how songs sound. Give it the path of spotify_songs.csv.gz."""

import sys

import nearkin as nk

entries = nk.read(sys.argv[1])
songs = entries.unique("track_id", keep="first", maintain_order=True)
names = {song: f"{name}, by {artist}" for song, name, artist in songs["track_id", "track_name", "track_artist"].rows()}
sound = ["danceability", "energy", "loudness", "speechiness", "acousticness", "instrumentalness", "valence", "tempo"]

by_sound = nk.build_index(songs, ids="track_id", columns=sound)
model = nk.Recommender().fit(entries, user="playlist_id", item="track_id", items=by_sound)

liked = entries.filter(track_name="Back In Black")["track_id"][0]
print(f"After {names[liked]}:", [names[song] for song in model.recommend(liked=[liked], k=3).ids[0]])

new_song = dict(zip(sound, [0.3, 0.1, -20, 0.04, 0.95, 0.9, 0.2, 80], strict=True))
print(
    "Like a quiet song that is on no playlist:", [names[song] for song in model.similar(features=new_song, k=3).ids[0]]
)
