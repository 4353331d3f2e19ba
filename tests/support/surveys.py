"""A survey that is not run, for tests of other things that use generated programs."""

from fuzzcore.generator.features import ANY_DEVICE, FEATURES
from fuzzcore.generator.policy import lacking_on, usable
from fuzzcore.generator.probes import STAGES
from harness.model import stored
from harness.oracle.memory import default_folder
from harness.system.config import load_config
from harness.targets.registry import Targets
from harness.trials.survey import Answer, Survey, survey_key

#: Debian 12's tools know nothing of these.
NEWER = {"shaderReplicatedComposites", "shaderUntypedPointers"}
VALIDATED_DEVICE = ANY_DEVICE - NEWER


def clean_survey(target):
    """All that the device offers works."""
    offered = usable(FEATURES.keys() - lacking_on(set(target.features) - NEWER).keys())
    answers = dict.fromkeys(FEATURES, Answer("unsupported", "the device lacks it"))
    return Survey(answers | dict.fromkeys(offered, Answer("works")), [], len(STAGES))


def store_clean_surveys(config, *names, folder=None):
    """Where commands look for them, unless `folder` is given."""
    folder = folder or default_folder()
    folder.mkdir(parents=True, exist_ok=True)
    with Targets(load_config(config)) as targets:
        for target in (targets[name] for name in names):
            (folder / f"survey-{survey_key(target)}.json").write_bytes(stored.dump(clean_survey(target)))
