"""A column for what a visit had to say."""

from sqlalchemy import Dialect, Text, TypeDecorator

from marqab.storage.columns import clean
from marqab.translation import pack_message, unpack_message


class MessageText(TypeDecorator[str]):
    """A `Message`, which can still be translated when it is read back."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else clean(pack_message(value))

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else unpack_message(value)
