"""The base of every table in the settings file."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    # Inputs stay out of errors because some are secrets.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)
