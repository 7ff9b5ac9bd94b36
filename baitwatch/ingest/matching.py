"""Gives each feed entry and table row the id of the post that it is, by the rule in `names`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from hashlib import sha256
from itertools import chain

from msgspec.structs import replace
from sqlalchemy import Connection, Engine

from baitwatch.ingest.files.cells import parse_links
from baitwatch.ingest.files.columns import TEXT
from baitwatch.ingest.files.old_ids import old_ids
from baitwatch.ingest.identity import (
    fingerprint,
    given_id,
    is_row_number,
    is_unique,
)
from baitwatch.ingest.links import article_links, urls_in
from baitwatch.ingest.names import is_rewording, names_of, outlets_of
from baitwatch.ingest.ordering import in_order
from baitwatch.records import MAX_KEY_CHARS, Origin, Platform, Post
from baitwatch.storage.locks import lock
from baitwatch.storage.posts import identities
from baitwatch.storage.posts.erasure import PostKey
from baitwatch.storage.posts.identities import MAX_POSTS_TO_A_NAME, State, StoredPost

# An unnamed post's time may have been read in the wrong zone.
MAX_ZONE_ERROR = timedelta(hours=14)
# A file's posts are observed a microsecond apart, from the time when it was saved.
SAME_FILE_TIME = timedelta(milliseconds=10)
_HASHED_ID = re.compile("[0-9a-f]{24}")


def assign_ids(engine: Engine, posts: Sequence[Post]) -> list[Post]:
    """The posts as they are to be stored, without their `origin`. It is safe to repeat."""
    arrivals = {
        place: _Arrival(post, post.origin) for place, post in enumerate(posts) if post.origin
    }
    if not arrivals:
        return list(posts)
    with engine.begin() as connection:
        lock(connection, "identities")
        matcher = _Matcher(connection, list(arrivals.values()))
        # Unchanged rows go first, so that a row inserted above one cannot pass for its edit.
        for arrival in arrivals.values():
            matcher.match(arrival, only_unchanged=True)
        for arrival in arrivals.values():
            matcher.match(arrival, only_unchanged=False)
        settled = {place: matcher.settle(arrival) for place, arrival in arrivals.items()}
        identities.save_identities(connection, matcher.new_names, matcher.touched)
    return [settled.get(place, post) for place, post in enumerate(posts)]


class _Arrival:
    def __init__(self, post: Post, origin: Origin) -> None:
        self.post, self.origin = post, origin
        self.key: PostKey | None = post.key
        self.own_key = self.spare_key = post.key
        self.all_names: list[str] = []
        self.old_names: list[str] = []
        self.old_ids: list[str] = []
        self.cells = fingerprint("\0".join(chain(*origin.cells.items()))) if origin.cells else None
        if origin.publisher is None:
            if self.cells and post.platform in (Platform.X, Platform.TELEGRAM):
                # Before its kind of export was known, the row was stored as a file's own.
                self.spare_key = Platform.FILE.value, post.post_id
            return
        self.key, self.names = None, names_of(post, origin)
        self.all_names = [*self.names.same, *self.names.edited, *self.names.reworded]
        self.own_key = post.platform.value, given_id(post)
        mark = fingerprint(self.names.same[-1], self.names.same[0], self.names.row)[:10]
        self.spare_key = post.platform.value, f"{given_id(post)[: MAX_KEY_CHARS - 11]}~{mark}"
        if self.cells:
            self.all_names.append(self.cells)

    def add_old_names(self) -> None:
        """Those by which an unnamed post may be known."""
        post, origin = self.post, self.origin
        if origin.publisher is None:
            return
        self.old_names = [
            _old_name(post.platform, name) for name in (f"id {post.post_id}", f"text {post.text}")
        ]
        if self.cells:
            texts = {post.text, *(origin.cells[name] for name in origin.cells.keys() & TEXT)}
            addresses = (f"at {address}" for address in (post.url, post.link) if address)
            names = (*addresses, *(f"text {text}" for text in sorted(texts)))
            ids = (post.post_id, *sorted(old_ids(origin.cells, post.text) - {post.post_id}))
            self.old_ids = [_old_name(Platform.FILE, f"id {old_id}") for old_id in ids]
            self.old_names += [*self.old_ids, *(_old_name(Platform.FILE, name) for name in names)]


def _old_name(platform: Platform, name: str) -> str:
    """As the migration named each post that it found: by its id, its text and its address."""
    return sha256(f"{platform} {name}".encode()).hexdigest()[:24]


class _Matcher:
    def __init__(self, connection: Connection, arrivals: Sequence[_Arrival]) -> None:
        if identities.has_unnamed_posts(connection):
            for arrival in arrivals:
                arrival.add_old_names()
        names = {name for each in arrivals for name in (*each.all_names, *each.old_names)}
        self._keys = defaultdict(list, identities.keys_by_name(connection, names))
        keys = {key for each in arrivals for key in (each.own_key, each.spare_key)}
        keys.update(chain.from_iterable(self._keys.values()))
        self._states = defaultdict(State, identities.load_states(connection, keys))
        self._stored = identities.load_posts(connection, keys)
        self.new_names: set[tuple[str, PostKey]] = set()
        self.touched: dict[PostKey, State] = {}

    def match(self, arrival: _Arrival, *, only_unchanged: bool) -> None:
        if arrival.key:
            if arrival.origin.publisher is None and arrival.spare_key in self._stored:
                arrival.key = arrival.spare_key
            return
        if same_row := self._same_row(arrival):
            self._take(arrival, same_row)
            return
        candidates = chain(self._unchanged(arrival), self._read_otherwise(arrival))
        if not only_unchanged:
            candidates = chain(candidates, self._edited(arrival))
        key = next((key for key in candidates if not self._differs(arrival, key)), None)
        if key or not only_unchanged:
            self._take(arrival, key or self._free_key(arrival))

    def settle(self, arrival: _Arrival) -> Post:
        key = arrival.key or arrival.own_key
        state, stored = self.touched.setdefault(key, self._states[key]), self._stored.get(key)
        is_reread = stored is not None and _came_from(stored, key[1], state, arrival)
        post, is_latest = in_order(arrival.post, arrival.origin, stored, state, is_reread=is_reread)
        if is_latest:
            state.cells = arrival.cells
        return replace(post, platform=Platform(key[0]), post_id=key[1], origin=None)

    def _same_row(self, arrival: _Arrival) -> PostKey | None:
        """The post that these very cells gave, perhaps under other reading options."""
        for key in self._keys[arrival.cells] if arrival.cells else ():
            state, stored = self._states[key], self._stored.get(key)
            is_same_copy = state.reading == arrival.origin.reading
            if state.cells == arrival.cells and (
                is_same_copy or (stored and _same_outlet(stored, arrival))
            ):
                return key
        return None

    def _read_otherwise(self, arrival: _Arrival) -> Iterator[PostKey]:
        """Unnamed posts that this row could have given, whichever columns were used then."""
        for name in arrival.old_names[2:]:
            for key, old in self._unnamed(name):
                is_erased = old.deleted and name in arrival.old_ids
                if is_erased or _is_made_of(old, key[1], arrival):
                    yield key

    def _unchanged(self, arrival: _Arrival) -> Iterator[PostKey]:
        post, given = arrival.post, arrival.origin.given_id
        yield from self._named(arrival.names.same)
        if not arrival.old_names:
            return
        by_id, by_text = arrival.old_names[:2]
        for key, old in self._unnamed(by_id):
            # The id of a row that brought none is a hash of its content and outlet.
            is_hashed = post.platform is Platform.FILE and not given
            is_same = old.text == post.text and _same_outlet(old, arrival) and _same_link(old, post)
            if old.deleted or is_hashed or is_same:
                yield key
        if not given or is_row_number(given) or post.platform is Platform.FEED:
            for key, old in self._unnamed(by_text):
                # An outlet that was not read then leaves only the address to go by.
                is_placed = old.outlet or old.link or old.url or not post.outlet
                is_same = _same_outlet(old, arrival) and _same_link(old, post)
                if is_placed and is_same and _same_time(old, post, MAX_ZONE_ERROR):
                    yield key

    def _edited(self, arrival: _Arrival) -> Iterator[PostKey]:
        post, given = arrival.post, arrival.origin.given_id
        yield from self._named(arrival.names.edited)
        for key in self._named(arrival.names.reworded):
            if (old := self._stored.get(key)) and is_rewording(old.text or "", post.text):
                yield key
        # An export of ours names a post by its stored id.
        old = self._stored.get(arrival.own_key)
        if given and is_unique(given) and old and (old.deleted or _same_outlet(old, arrival)):
            yield arrival.own_key
        if not arrival.old_names:
            return
        has_guid = given and post.platform is Platform.FEED
        for key, old in self._unnamed(arrival.old_names[0]):
            is_edit = (
                (arrival.names.edited and _same_link(old, post))
                or (arrival.names.reworded and is_rewording(old.text or "", post.text))
            ) and (has_guid or _same_time(old, post, timedelta()))
            if _same_outlet(old, arrival) and (is_edit or (given and is_unique(given))):
                yield key

    def _named(self, names: Sequence[str]) -> Iterator[PostKey]:
        return chain.from_iterable(self._keys[name] for name in names)

    def _unnamed(self, name: str) -> Iterator[tuple[PostKey, StoredPost]]:
        keys = (key for key in self._keys[name] if self._states[key].is_unnamed)
        return ((key, self._stored[key]) for key in keys if key in self._stored)

    def _differs(self, arrival: _Arrival, key: PostKey) -> bool:
        state, names = self._states[key], arrival.names
        is_same_file = arrival.origin.reading and state.reading == arrival.origin.reading
        stored = self._stored.get(key)
        # A post keeps the names that it had before it was given its outlet.
        if state.cells and stored and stored.outlet and not arrival.post.outlet:
            return True
        return bool(is_same_file and state.row != names.row) or any(
            state.details.get(column, cell) != cell for column, cell in names.details.items()
        )

    def _free_key(self, arrival: _Arrival) -> PostKey:
        # A row with a platform's id joins that platform's own copy of the post.
        stored = self._stored.get(arrival.own_key)
        is_ours = arrival.post.platform in (Platform.FILE, Platform.FEED)
        is_taken = self._states[arrival.own_key].is_taken or (
            is_ours and stored and not stored.deleted
        )
        return arrival.spare_key if is_taken else arrival.own_key

    def _take(self, arrival: _Arrival, key: PostKey) -> None:
        arrival.key, state = key, self._states[key]
        if state.is_unnamed and self._stored[key].deleted:
            return  # Nothing is left to compare, so it goes on refusing whatever has its id.
        state.is_taken, state.is_unnamed = True, False
        state.reading, state.row = arrival.origin.reading, arrival.names.row
        state.details |= arrival.names.details
        for name in arrival.all_names:
            if key not in self._keys[name] and len(self._keys[name]) < MAX_POSTS_TO_A_NAME:
                self._keys[name].append(key)
                self.new_names.add((name, key))


def _came_from(old: StoredPost, old_id: str, state: State, arrival: _Arrival) -> bool:
    """Whether the stored version came from this very record, under whatever options."""
    if not arrival.cells:  # Of a platform's post, only a missing outlet can be mended.
        post = arrival.post
        return bool(
            arrival.origin.file and post.outlet and not old.outlet and old.text == post.text
        )
    return state.cells == arrival.cells if state.cells else _is_made_of(old, old_id, arrival)


def _is_made_of(old: StoredPost, old_id: str, arrival: _Arrival) -> bool:
    """Whether a row's cells hold all that a stored post says, and that is more than a headline."""
    post, cells = arrival.post, arrival.origin.cells.values()
    words = {cell.casefold().removeprefix("@") for cell in cells}
    links = article_links(url for cell in cells for url in (*parse_links(cell), *urls_in(cell)))
    is_same_file = abs(old.observed_at - post.observed_at) < SAME_FILE_TIME
    is_same_day = old.posted_at and post.posted_at and old.posted_at.date() == post.posted_at.date()
    return bool(
        (old.text == post.text or old.text in cells)
        and (_HASHED_ID.fullmatch(old_id) or old_id.partition("~")[0] in cells)
        and (_same_outlet(old, arrival) or (old.outlet or "").casefold() in words)
        and (_same_link(old, post) or old.link in links)
        and (old.url is None or old.url in cells)
        and (is_same_file or is_same_day or _same_time(old, post, MAX_ZONE_ERROR))
        and (is_same_file or old.outlet or old.link or old.url or old.posted_at)
    )


def _same_outlet(old: StoredPost, arrival: _Arrival) -> bool:
    return not old.outlet or old.outlet.casefold() in outlets_of(arrival.post, arrival.origin)


def _same_link(old: StoredPost, post: Post) -> bool:
    """A link may have been stored without a parameter or a fragment that is kept today."""
    old_parts, new_parts = (set(re.split("[?&#]", link or "")) for link in (old.link, post.link))
    return old_parts <= new_parts or bool(old.url and old.url == post.url)


def _same_time(old: StoredPost, post: Post, tolerance: timedelta) -> bool:
    return (
        not (old.posted_at and post.posted_at) or abs(old.posted_at - post.posted_at) <= tolerance
    )
