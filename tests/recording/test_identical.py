from soundstage.core.evidence import Evidence
from soundstage.recording.file import Exchange
from soundstage.recording.fixture import Fixture
from soundstage.recording.model_request import model_matcher
from soundstage.recording.scrub import Scrubber
from soundstage.system.redaction import Redactor


def request(**body):
    return {"provider": "openai", "method": "POST", "path": "/v1/embeddings", "json": body}


def test_true_does_not_match_a_recorded_one_but_another_order_of_keys_does():
    recorded = Exchange(request(a=1, b=2), {})
    fixture = Fixture(model_matcher(Scrubber(Redactor(), {}), ()), Evidence())
    fixture.add([(recorded.request, recorded)])

    assert not fixture.holds(request(a=True, b=2))
    assert fixture.holds(request(b=2, a=1.0))
    assert fixture.find(request(a=1, b=2)) is recorded
    assert not fixture.holds(request(a=1, b=2))
