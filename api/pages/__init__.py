"""The dashboard, one module to a domain."""

from api.pages import admin, campaigns, corpora, finding, findings, fleet, home, schedules, sign_in

ALL = tuple(
    module.router
    for module in (sign_in, home, corpora, campaigns, findings, finding, schedules, fleet, admin)
)
