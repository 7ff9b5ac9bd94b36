"""The few words that drove a score, found cheaply enough to go in an alert."""

import logging
import threading
from collections import OrderedDict

from baitwatch.classify.explanations import DEFAULT_MASKS, WordWeight, explain
from baitwatch.classify.model import Model
from baitwatch.errors import ModelError
from baitwatch.records import EnrichedPost

log = logging.getLogger(__name__)

MAX_WORDS = 5
_MASKS_PER_WORD = 3
_MIN_MASKS = 24
# A word with less than this share of the strongest one's weight is noise at so few masks.
_MIN_SHARE_OF_STRONGEST = 0.2
_REMEMBERED_POSTS = 4_096

# A retry, or another rule, wants the same words again.
_remembered: OrderedDict[int, list[WordWeight]] = OrderedDict()
_lock = threading.Lock()


def driving_words(post: EnrichedPost, model: Model) -> list[WordWeight]:
    """The words that pushed the score towards clickbait, strongest first."""
    key = hash((model.name, post.post.key, post.headline))
    if (words := _remembered.get(key)) is None:
        words = _strongest(post, model)
        with _lock:
            _remembered[key] = words
            if len(_remembered) > _REMEMBERED_POSTS:
                _remembered.popitem(last=False)
    return words


def _strongest(post: EnrichedPost, model: Model) -> list[WordWeight]:
    masks = len((post.headline or "").split()) * _MASKS_PER_WORD
    try:
        words = explain(post, model, min(max(masks, _MIN_MASKS), DEFAULT_MASKS))
    except ModelError as error:
        log.warning("an alert goes without its words: %s", error)
        return []
    words = sorted(words, key=lambda word: -word.weight)[:MAX_WORDS]
    return [w for w in words if w.weight > max(words[0].weight * _MIN_SHARE_OF_STRONGEST, 0)]
