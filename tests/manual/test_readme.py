import re

import baitwatch
from baitwatch.classify.model import Model
from tests.manual.pages import PAGES


def test_the_opening_example_is_what_the_default_model_says():
    readme = PAGES["README.md"]
    headline, *lines = re.findall(r"^> (.+)", readme, re.M)
    headline, article = headline.strip("*"), " ".join(lines)
    result = baitwatch.score(headline)
    said = (
        f"- **Verdict:** {result['label']}, with a score of {result['score']:.3f} out of 1."
        f" {result['explanation']}"
        f" - **The article says:** “{baitwatch.key_sentences(headline, article)[0]}”"
        f" - **Not in the article:** {', '.join(baitwatch.unsupported_claims(headline, article))} "
    )
    assert said in " ".join(readme.split())


def test_the_figures_are_those_of_the_default_model():
    readme, scores = " ".join(PAGES["README.md"].split()), Model.bundled().manifest.scores
    overall = scores["*"]
    assert f"On {overall['rows']:,.0f} real headlines" in readme
    assert f"{overall['recall']:.0%} of the clickbait, and {overall['precision']:.0%} of" in readme
    cells = " | ".join(f"{scores[lang]['f1']:.2f}" for lang in ("*", "en", "es", "ar", "he"))
    assert cells in readme
