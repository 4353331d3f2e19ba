"""The REST routes, one module to a domain."""

from api.routes import admin, campaigns, corpora, findings, fleet, operations, schedules, trials

REST = tuple(module.router for module in (corpora, campaigns, trials, findings, schedules, fleet, admin))
OPERATIONS = operations.router
