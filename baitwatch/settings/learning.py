"""The nightly retrain and its gate."""

from baitwatch.settings.section import Section


class LearningSettings(Section):
    pass
