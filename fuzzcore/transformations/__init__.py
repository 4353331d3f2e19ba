"""One file for each transformation, with the pass that proposes it. `catalogue` imports them all."""
