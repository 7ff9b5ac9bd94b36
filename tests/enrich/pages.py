"""Invented pages."""

TITLE = "Harbour council approves the new ferry terminal"
STORY = [
    "The harbour council voted on Tuesday to build a new ferry terminal on the north quay.",
    "Work on the terminal will start in May and should take two years, the council said.",
    "Fishing crews, who use the quay now, are to move to the old coal dock before the spring.",
]
BODY = "\n".join(STORY)


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def html(content, title=TITLE, head=""):
    return f"<!doctype html><html><head>{head}<title>{title}</title></head><body>{content}</body>"


def news_page(title=TITLE, story=STORY, head=""):
    return html(f"<article><h1>{title}</h1>{paragraphs(story)}</article>", title, head)
