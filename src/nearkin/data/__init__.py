"""Collections as blocks of rows, and the engines that work through them."""

from nearkin.data.memory import InMemory, shares, spans
from nearkin.data.pile import Pile, settled
from nearkin.data.pool import thread_count, threads
from nearkin.data.protocol import Data

__all__ = ["Data", "InMemory", "Pile", "settled", "shares", "spans", "thread_count", "threads"]
