"""Donors written as listings."""

from fuzzcore.donation.extraction import offers
from tests.support.listing import Listing


def code_of(listing, function="main", environment="vulkan1.0", capabilities=()):
    """The code that a listing's function is donated as."""
    donor = Listing(listing, environment)
    return offers(donor.spirv, frozenset(capabilities))[donor[function]].code
