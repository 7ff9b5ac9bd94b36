"""The model that verdicts come from."""

from sqlalchemy import Engine

from baitwatch.classify.live import home_model
from baitwatch.classify.model import Model
from baitwatch.settings import Settings


class LiveModel:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._model = home_model(settings.home)

    def current(self) -> Model:
        return self._model
