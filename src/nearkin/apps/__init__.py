"""The shell around the core: terminals, clocks and sockets live here."""
