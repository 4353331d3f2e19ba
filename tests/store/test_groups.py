import pytest

from store import campaigns, findings, groups
from store.findings import Filter
from store.models import Sighting
from tests.support import rows


def finding(db, *places, **fields):
    made = rows.finding(db, rows.build(db, "a"))
    for name, value in {"traits": [["swiftshader", "place", p, ""] for p in places], **fields}.items():
        setattr(made, name, value)
    return made


def listed(db, sort="id", limit=100, **wanted):
    found, cursor = [], None
    while not found or cursor:
        page = findings.page(db, Filter(**wanted), limit, cursor, sort, grouped=True)
        found, cursor = found + [(f.group_findings, f.group_hits) for f in page.items], page.next
    return found


def test_findings_are_regrouped_only_when_traits_change(db):
    made = [finding(db, "fold"), finding(db, "peel"), finding(db, "peel"), finding(db)]

    def members():
        db.flush()
        db.expire_all()
        return [(each.group, each.group_reason) for each in made]

    assert members() == [(1, ""), (2, ""), (3, ""), (4, "")]
    assert [groups.regroup(db) for _ in range(2)] == [4, 0]
    assert members() == [(1, ""), *[(2, "the same place: peel")] * 2, (4, "")]
    made[3].traits = made[0].traits + made[1].traits
    assert [groups.regroup(db) for _ in range(2)] == [4, 0]
    assert [group for group, _ in members()] == [1] * 4
    assert findings.totals(db, Filter(group=[3])) == (4, 1)


@pytest.mark.parametrize("limit", [1, 100])
def test_a_row_stands_for_the_findings_that_match_and_a_new_one_leads_it(db, limit):
    finding(db, "fold", hits=5, state="ignored")
    finding(db, "peel", hits=7, status="unconfirmed")
    finding(db, "fold", hits=4, state="reported")
    finding(db, "fold", hits=1, status="flaky")
    finding(db, "peel", hits=1)
    finding(db, hits=6)
    groups.regroup(db)
    fold, peel, alone = ([4, 3, 1], 10), ([5, 2], 8), ([6], 6)
    assert listed(db, "-hits", limit) == [fold, peel, alone]
    assert listed(db, "-id", limit) == [alone, peel, fold]
    assert listed(db, "-hits", limit, state="open") == [peel, alone, ([4, 3], 5)]
    assert findings.totals(db, Filter(state="open")) == (5, 3)


def test_a_campaign_is_grouped_as_it_ends_and_what_it_added_leads(db):
    rows.ready_corpus(db)
    campaign = campaigns.create(db, rows.request())
    for first, is_known in ((campaign.id, True), (None, False), (campaign.id, False)):
        made = finding(db, "fold", hits=1, first_campaign_id=first)
        db.add(Sighting(campaign_id=campaign.id, finding_id=made.id, count=1, is_in_baseline=is_known))
    campaigns.cancel(db, campaign.id)
    assert listed(db, campaign=campaign.id) == [([3, 2, 1], 3)]
    assert listed(db, campaign=campaign.id, in_baseline=True) == [([1], 1)]
