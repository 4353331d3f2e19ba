"""Long runs and measurements. `docs/performance.md` has the commands and their figures."""
