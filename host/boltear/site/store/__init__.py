"""The SQLite file that holds the nodes' history. All SQL is in this package."""

from boltear.site.store.database import DEFAULT_STORE, Store, StorePath, open_store, read_store, writing

__all__ = ["DEFAULT_STORE", "Store", "StorePath", "open_store", "read_store", "writing"]
