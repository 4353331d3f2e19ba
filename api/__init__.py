"""The REST routes and the dashboard. It never runs a shader or a compiler."""
