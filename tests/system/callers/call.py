"""A good and a bad call through the generated Python client."""

import json
import sys

from generated import Client
from generated.api.cost import cost
from generated.models import RandomizedResponse, RatesGroup, RatesPopulation, Scenario

client = Client(sys.argv[1])
groups = [RatesGroup(name=name, share=0.5) for name in "ab"]
parts = {
    "mechanism": RandomizedResponse(type_="randomized_response", gamma=0.2),
    "population": RatesPopulation(type_="rates", rate=0.3, groups=groups),
}
good, bad = (
    cost.sync(client=client, body=Scenario(**parts)),
    cost.sync(client=client, body=Scenario(**parts, reference="c")),
)
print(json.dumps([good.are, bad.errors[0].pointer]))
