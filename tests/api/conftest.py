import pytest

from tests.support.browsing import browsing
from tests.support.cluster import cluster
from tests.support.corpora import CHECKOUT
from tests.support.postgres import new_database


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """An API on the findings and the campaigns of the first release's database. Nothing else runs."""
    url = new_database(CHECKOUT / "tests" / "released" / "0.1.0" / "database.dump")
    with cluster(tmp_path_factory.mktemp("filled"), url) as service:
        service.folder.start_redis()
        service.api = service.start_api()
        yield service


@pytest.fixture(scope="module")
def open_page(filled):
    with browsing(filled) as found:
        yield found


@pytest.fixture
def user(filled, open_page):
    """Gives the page of one more user, with a token of their own."""
    pages = []

    def signed_in(role="submitter", **options):
        token = filled.post("/tokens", name=f"{role} {len(pages)}", role=role)["token"]
        pages.append(open_page(token, **options))
        return pages[-1]

    yield signed_in
    for page in pages:
        page.context.close()
