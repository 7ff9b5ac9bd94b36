"""Pages that answer 200 and hold no story: walls, error pages and lists of other stories."""

import re
from collections.abc import Sequence

from baitwatch.enrich.layout import Paragraph
from baitwatch.enrich.main_text import prose_chars
from baitwatch.enrich.metadata import Metadata
from baitwatch.language.text import normalise
from baitwatch.records import Outcome

# A wall says little. A longer text is a story, even one that is about walls.
MAX_WALL_CHARS = 1_200
MAX_CONSENT_CHARS = 4_000
MIN_STORY_CHARS = 50
MAX_TEASER_CHARS = 700
MIN_INDEX_HEADLINES = 5


def _phrases(lines: str) -> re.Pattern[str]:
    return re.compile("|".join(normalise(line.strip()) for line in lines.strip().splitlines()))


# Walls address the reader. A report on captchas or cookies seldom does.
_BOT_WALL = _phrases("""
    (verify|verifying|confirm|prove) (that )?you('re| are) (a |not a )?(human|robot|bot)
    are you a (robot|human)|you('re| are) not a robot|think you were a bot
    checking (if the site|your browser)|unusual (traffic|activity) from your
    (complete|solve) the (security check|captcha)|press (&|and) hold
    enable javascript and cookies to continue|enable js and disable any ad
    you have been blocked|you don't have permission to access
    no (eres|es|soy) un robot|que (eres|usted es) (un )?(ser )?humano
    لست (برنامج )?روبوت|من أنك (إنسان|بشر)
    (אינך|אתה לא|אני לא|אינכם) רובוט|שאתה אנושי
""")
_BOT_TITLE = _phrases("""
    just a moment|attention required|access denied|access to this page has been denied
    pardon our interruption|security check|(human|bot) verification|captcha|robot check
    are you a (robot|human)|un momento|acceso denegado
""")
_CONSENT_WALL = _phrases("""
    we( and our.{1,30})? (use|store).{0,40}(cookies|device)|(this|our) (web)?site uses cookies
    (accept|reject) all|before you continue|we value your privacy|use of cookies
    your (privacy|cookie) (choices|settings|preferences)|accept (our )?cookies
    (usamos|utilizamos).{0,20} cookies|aceptar (todo|todas|y continuar|cookies)|antes de continuar
    نستخدم ملفات|قبول الكل|قبل المتابعة
    משתמשים ב.?(עוגיות|קובצי|קבצי)|אישור הכל|לפני שתמשיכו
    wir verwenden cookies|alle akzeptieren|nous utilisons des cookies|tout accepter
""")
_PAYWALL = _phrases("""
    (subscribe|sign in|log in|register)[^.]{0,30} to (continue|keep reading|read|unlock)
    to (continue|keep) reading|already (a subscriber|subscribed)|subscribers? only
    (is|are) (only )?(available|reserved|exclusive|for)[^.]{0,20} subscribers
    you('ve| have) (reached|used|read)[^.]{0,30} (limit|free articles)
    para (seguir|continuar) leyendo|(exclusivo|exclusiva|solo) para suscriptores
    ya (eres|es|sos) suscriptor
    للمشتركين فقط|حصري للمشتركين|اشترك.{0,20} (لمتابعة|لمواصلة|لقراءة)
    למנויים בלבד|כבר מנויים|(כדי להמשיך לקרוא|להמשך קריאה).{0,30} מנוי
""")
_MISSING_TITLE = _phrases("""
    (error )?404( error| not found| page not found)?|(page |article )?not found
    página no encontrada|الصفحة غير موجودة|(הדף|העמוד) לא נמצא
""")
_NEEDS_SCRIPTS = _phrases("(enable|turn on|activa|habilita) javascript|javascript is (dis|req)")


def obstacle(
    page: Sequence[Paragraph], story: Sequence[Paragraph], metadata: Metadata
) -> Outcome | None:
    """What stands in the story's place, if anything does."""
    size = sum(len(paragraph.text) for paragraph in story)
    if size <= MAX_CONSENT_CHARS and _is_consent_wall(page, story, metadata):
        return Outcome.CONSENT_WALL
    if _is_index(page, story, metadata):
        return Outcome.INDEX_PAGE
    if size > MAX_WALL_CHARS:
        return None
    title = normalise(metadata.headline or "").strip(" .!?…")
    text = _text(story or page[:20])
    if _MISSING_TITLE.fullmatch(title):
        return Outcome.NOT_FOUND
    if _BOT_TITLE.fullmatch(title) or (_speaks(_BOT_WALL, text) and not metadata.is_article):
        return Outcome.BOT_WALL
    if _is_paywall(page, story, metadata):
        return Outcome.PAYWALLED
    if size < MIN_STORY_CHARS or (size < 300 and _NEEDS_SCRIPTS.search(text)):
        return Outcome.NO_TEXT
    return None


def _text(paragraphs: Sequence[Paragraph]) -> str:
    return normalise("\n".join(paragraph.text[:MAX_WALL_CHARS] for paragraph in paragraphs))


def _speaks(phrases: re.Pattern[str], text: str) -> bool:
    """Whether the page says one of the phrases itself, as opposed to quoting it."""
    return any(
        not set(text[max(match.start() - 3, 0) : match.start()]) & set("\"“«'")
        for match in phrases.finditer(text)
    )


def _is_consent_wall(
    page: Sequence[Paragraph], story: Sequence[Paragraph], metadata: Metadata
) -> bool:
    """Most sites show a notice. It is a wall when the page has nothing else to say."""
    opening = _text(story[:1] or page[:10])
    return _speaks(_CONSENT_WALL, opening) or (
        "cookie" in _text(story[:3]) and _speaks(_CONSENT_WALL, normalise(metadata.headline or ""))
    )


def _is_paywall(page: Sequence[Paragraph], story: Sequence[Paragraph], metadata: Metadata) -> bool:
    if metadata.is_for_subscribers:
        return True
    # The offer that ends a teaser. One in the site's menu or footer says nothing of this story.
    end = page.index(story[-1]) + 1 if story else 0
    return _speaks(_PAYWALL, _text([*story, *page[end : end + (4 if story else 40)]]))


def _is_index(page: Sequence[Paragraph], story: Sequence[Paragraph], metadata: Metadata) -> bool:
    """A list of links to stories, with no more than a teaser's worth of text between any two."""
    in_story = set(story)
    headlines = run = 0
    under_own_headline = False
    for paragraph in page:
        if paragraph.link_chars >= max(20, 0.8 * len(paragraph.text)):
            headlines += 1
            run = 0
            under_own_headline = False
        elif paragraph.box.tag == "h1" and len(paragraph.text.split()) > 3:
            under_own_headline = paragraph.text == metadata.headline
        elif paragraph in in_story:
            run += prose_chars(paragraph)
            if run > MAX_TEASER_CHARS or (under_own_headline and run > 150):
                return False
    return headlines >= MIN_INDEX_HEADLINES and not metadata.is_article
