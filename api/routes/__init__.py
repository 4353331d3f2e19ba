"""The REST routes, one module to a domain."""

from api.routes import admin, campaigns, corpora, findings, fleet, operations, overview, schedules, trials

REST = tuple(
    module.router for module in (overview, corpora, campaigns, trials, findings, schedules, fleet, admin)
)
OPERATIONS = operations.router
