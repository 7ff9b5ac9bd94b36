"""Every failure that the product expects. The command line shows each as one line.

BaitwatchError
├── SettingsError     a setting is wrong or missing
├── InputError        a file or an argument cannot be used at all
├── BadRecordError    one record can never work; the rest go on
├── ModelError        a model cannot be loaded or trained
├── MissingExtraError an optional library or resource is not installed
├── DatabaseError     Postgres refused something, and trying again will not help
└── UnavailableError  a service is away; try again
"""


class BaitwatchError(Exception):
    """Its message names the cause and the fix, and never holds a secret."""


class SettingsError(BaitwatchError):
    pass


class InputError(BaitwatchError):
    pass


class BadRecordError(BaitwatchError):
    pass


class ModelError(BaitwatchError):
    pass


class MissingExtraError(BaitwatchError):
    pass


class DatabaseError(BaitwatchError):
    pass


class UnavailableError(BaitwatchError):
    pass
