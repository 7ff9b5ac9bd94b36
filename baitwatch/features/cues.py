"""Words and phrases that bait tends to use: teasers, pointers, superlatives and commands."""

from functools import cache

from baitwatch.language.tokens import tokens

_CUES = {
    "en": """amazing, actually, adorable, awesome, bizarre, blow your mind, brilliant, can you,
        crazy, cutest, epic, ever, everything you, find out, genius, goes viral, guess, hack,
        hacks, happened next, heartbreaking, here are, here is, here's, hilarious, incredible,
        insane, jaw dropping, literally, look, mind blowing, miracle, must see, need to know, never,
        nobody, omg, perfect, quiz, reason, reasons, revealed, secret, secrets, see, shocking,
        signs, simple, stunning, surprise, surprising, terrifying, the truth, these, things, this,
        trick, tricks, unbelievable, viral, watch, ways, weird, what happens, why, will make you,
        won't believe, wow, you, you'll, you're, your""",
    "es": """acá, adivina, aquí, así, asombroso, atención, brutal, claves, conoce, conozca, cosas,
        cuál, cuáles, debes, descubre, descubra, el motivo, enterate, entérate, esta es, estas son,
        este es, esto, estos son, impactante, imperdible, impresionante, increíble, increíbles,
        inesperada, inesperado, insólita, insólito, jamás, la razón, la verdad, le contamos,
        lo que, lo que pasó, mira, mirá, mire, misterio, misterioso, nadie, no creerás,
        no te pierdas, nunca, ojo, polémica, por qué, razones, revela, sabías, secreto, secretos,
        sorprende, sorprendente, sorprendió, sorpresa, te contamos, tenés que, terrible,
        tienes que, truco, trucos, viral""",
    "ar": """شاهد, شاهدوا, بالفيديو, بالصور, تعرف, تعرفوا, اكتشف, إليك, إليكم, لن تصدق, لن تتخيل,
        لن تتوقع, لا يصدق, صادم, صادمة, صدمة, مفاجأة, مفاجئ, مفاجئة, مذهل, مذهلة, مدهش, مدهشة,
        سر, أسرار, خطير, خطيرة, عاجل, فضيحة, كارثة, غريب, غريبة, عجيب, مرعب, مرعبة, مثير, مثيرة,
        لماذا, كيف, ماذا, هل, هكذا, هذا ما, هذه هي, لهذا السبب, السبب, حقيقة, ما قصة, التفاصيل,
        احذر, حيلة, سحري, سحرية, معجزة, غير متوقع, غير متوقعة, يشعل, تشعل, لا يفوتك""",
    "he": """צפו, תראו, גלו, הכירו, נחשו, הצצה, לא תאמינו, לא תנחשו, לא ייאמן, לא יאומן, מדהים,
        מדהימה, מטורף, מטורפת, מפתיע, מפתיעה, הפתעה, מזעזע, מזעזעת, מצמרר, מרגש, מרגשת, מביך,
        מסעיר, סערה, דרמה, דרמטי, דרמטית, הלם, סוד, סודות, סודי, נחשף, נחשפת, חשיפה, האמת, הסיבה,
        טריק, שיטה, ויראלי, זה מה, זו הסיבה, כך, ככה, אלה, למה, איך, האם, מה קרה, מה שקרה,
        חייבים, אתם, לכם, שלכם, כל מה, בחיים לא, אף אחד, לא צפוי, תיעוד""",
}
# Particles that are written joined to the next word.
_PREFIXES = {
    "ar": ("", "و", "ف", "ب", "ل", "ال", "وال", "بال"),
    "he": ("", "ו", "ה", "ש", "ב", "ל", "וה", "שה"),
}


def cue_word_count(words: list[str], lang: str | None) -> int | None:
    """How many of these tokens belong to a cue; None in a language that has no list."""
    if lang not in _CUES:
        return None
    cues = _cues_by_first_word(lang)
    covered: set[int] = set()
    for start, word in enumerate(words):
        for rest in cues.get(word, ()):
            end = start + 1 + len(rest)
            if words[start + 1 : end] == rest:
                covered.update(range(start, end))
    return len(covered)


@cache
def _cues_by_first_word(lang: str) -> dict[str, list[list[str]]]:
    cues: dict[str, list[list[str]]] = {}
    for first, *rest in map(tokens, _CUES[lang].split(",")):
        for prefix in _PREFIXES.get(lang, ("",)):
            cues.setdefault(prefix + first, []).append(rest)
    return cues
