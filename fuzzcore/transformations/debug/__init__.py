"""Debug info, as front ends write it. It changes no result, and an optimiser has to carry it along."""
