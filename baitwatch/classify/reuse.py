"""Whether a verdict still holds when its post comes again with an article or new counts."""

from baitwatch.classify.manifest import Input, Manifest, Numbers, Text, Tokens


def reads_only_headlines(manifest: Manifest) -> bool:
    return all(map(_is_from_headline, manifest.all_inputs()))


def _is_from_headline(part: Input) -> bool:
    if isinstance(part, Text):
        return part.field == "post"
    if isinstance(part, Tokens):
        return not part.with_body
    return not isinstance(part, Numbers)
