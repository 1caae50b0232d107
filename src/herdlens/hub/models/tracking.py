"""The write lock, and the record of which farms a transaction has changed.

Every write to a `Tracked` model notes its farms, whether it is a `save`, a `delete` or a bulk
query. Just before the outermost `write_lock` commits, `farms_changed` is sent once with all of
them, and `cases.derivation` brings what is derived up to date. No other code has to.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, TypeVar
from uuid import UUID

from django.apps import apps
from django.db import models, transaction
from django.dispatch import Signal

#: Sent with `farms`, a set of ids, while the lock is still held.
farms_changed = Signal()

_changed: ContextVar[set[UUID] | None] = ContextVar("changed_farms", default=None)
_Model = TypeVar("_Model", bound="Tracked")


@contextmanager
def write_lock() -> Iterator[Any]:
    """A transaction that waits for the others, so that PostgreSQL behaves as SQLite does.

    It yields the `Hub` row, which is what it locks.
    """
    with transaction.atomic():
        hub = apps.get_model("hub", "Hub").objects.select_for_update().get()
        if _changed.get() is not None:
            yield hub
            return
        farms: set[UUID] = set()
        token = _changed.set(farms)
        try:
            yield hub
            if farms:
                farms_changed.send(sender=None, farms=farms)
        finally:
            _changed.reset(token)


@contextmanager
def _tracking() -> Iterator[set[UUID]]:
    if (farms := _changed.get()) is not None:
        yield farms
    else:
        with write_lock(), _tracking() as farms:
            yield farms


def _farms_of(rows: models.QuerySet[Any]) -> set[UUID]:
    found = rows.order_by().values_list(*rows.model.farm_lookups)
    return {farm for farms in found for farm in farms if farm}


class TrackedQuerySet(models.QuerySet[_Model]):
    def update(self, **values: Any) -> int:
        if values.keys() <= self.model.untracked_fields:
            return super().update(**values)
        with _tracking() as farms:
            rows = self.model._base_manager.filter(pk__in=list(self.values_list("pk", flat=True)))
            farms |= _farms_of(rows)
            count = super().update(**values)
            farms |= _farms_of(rows)
        return count

    def bulk_create(self, objs: Iterable[_Model], *args: Any, **kwargs: Any) -> list[_Model]:
        with _tracking() as farms:
            created = super().bulk_create(objs, *args, **kwargs)
            farms |= _farms_of(self.model._base_manager.filter(pk__in=[o.pk for o in created]))
        return created

    def delete(self) -> tuple[int, dict[str, int]]:
        with _tracking() as farms:
            farms |= _farms_of(self)
            return super().delete()


class Tracked(models.Model):
    """A model that cases are derived from. Its manager must be made from `TrackedQuerySet`.

    The derivation itself writes through `_base_manager`, which notes nothing.
    """

    #: The paths from a row to the farms that it bears on.
    farm_lookups: ClassVar[tuple[str, ...]]
    #: Fields on which nothing derived depends.
    untracked_fields: ClassVar[frozenset[str]] = frozenset()

    class Meta:
        abstract = True

    def save(self, **kwargs: Any) -> None:
        fields = [f.attname for f in self._meta.fields if f.name not in self.untracked_fields]
        with _tracking() as farms:
            before = self._stored().values(*fields).first()
            changed = before != {name: getattr(self, name) for name in fields}
            if changed and before:
                farms |= _farms_of(self._stored())
            super().save(**kwargs)
            if changed:
                farms |= _farms_of(self._stored())

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        with _tracking() as farms:
            farms |= _farms_of(self._stored())
            return super().delete(*args, **kwargs)

    def _stored(self) -> models.QuerySet[Any]:
        return type(self)._base_manager.filter(pk__in=[self.pk] if self.pk else [])
