"""Rows for tests of the store."""

from harness.targets.base import Build
from store import blobs, campaigns, corpora, fleet
from store.models import Finding


def ready_corpus(db, name="c"):
    corpus = corpora.create(db, name, [])
    corpora.add_file(db, corpus.id, "a.frag", "results", "", b"a shader")
    corpora.finish_import(db, corpus.id)
    return corpus


def request(**fields):
    return campaigns.Request(**{"name": "", "corpus": "c", "targets": ["swiftshader"], "trials": 40} | fields)


def build(db, digest, version=""):
    return fleet.build_id(db, "swiftshader", "vulkan", Build(version or f"version {digest}", digest))


def live_worker(db, name, build_id):
    fleet.announce(db, name, "host", [{"name": "swiftshader", "build_id": build_id}], 60, False)


def finding(db, build_id, cause="a cause"):
    texts = dict.fromkeys(("signature", "reason", "shader"), cause) | {
        "target": "swiftshader",
        "kind": "crash",
    }
    made = Finding(transformations=[], status="confirmed", **texts)
    made.bundle, made.failing_build_id = blobs.put(db, b"a bundle"), build_id
    db.add(made)
    db.flush()
    return made
