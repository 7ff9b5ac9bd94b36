"""Gathers the pages into one application."""

from fastapi import FastAPI
from sqlalchemy import Engine

from baitwatch.runtime.live_model import LiveModel
from baitwatch.settings import Settings


def create_app(settings: Settings, engine: Engine, model: LiveModel) -> FastAPI:
    return FastAPI(docs_url=None, redoc_url=None)
