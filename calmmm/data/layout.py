"""How one file is written."""

from typing import Literal

import pydantic

from calmmm.validation import Frozen

Mark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


class Format(Frozen):
    """What a file may not show by itself."""

    sheet: str | None = None
    encoding: str = "utf-8-sig"
    decimal: Mark | None = None
    date_order: DateOrder | None = None


class Long(Frozen):
    """A table in which one column, `names`, says what each row's `values` are of."""

    names: str
    values: tuple[str, ...] = pydantic.Field(min_length=1)

    @pydantic.field_validator("values", mode="before")
    @classmethod
    def _as_list(cls, values: object) -> object:
        return [values] if isinstance(values, str) else values


class Layout(Format):
    """What identifies a row. Each of several files may have its own."""

    date: str
    geo: str | None = None
    date_marks: Literal["start", "end"] = "start"
    long: Long | None = None
