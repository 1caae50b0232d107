"""Counting farms, the map, curves, clusters and webhooks."""

import html
import re
import threading
from base64 import b64encode
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import standardwebhooks
from acting import ago, cases, imported, near
from django.forms import model_to_dict
from django.utils import timezone
from django.utils.http import http_date
from sklearn.cluster import DBSCAN
from sklearn.metrics.pairwise import haversine_distances

from herdlens.hub.models import Case, Cluster, Delivery, Farm, Hub, Report, Webhook
from herdlens.hub.surveillance import clusters, curves, dbscan, webhooks

WORLD = "south=-90&north=90&west=-180&east=180"


def test_which_reports_are_of_one_farm(hub):
    def farm(name, place, phone=hub.phone):
        return Report.objects.get(id=phone.send(farm=name, place=place)["id"]).farm_id

    river, other_phone = farm("River farm", None), hub.new_phone()
    assert farm("river-Farm ", near()) == farm("River farm", near(0.9), other_phone) == river
    assert farm(None, near(0.1, -0.1)) == river
    distinct = [farm("River farm", near(2)), farm("Next door", near()), farm(None, near(0.5))]
    distinct += [farm("काली", near()), farm("कोली", near()), farm(None, None, other_phone)]
    assert farm(None, None) == farm(None, None)
    assert len({river, *distinct, farm(None, None)}) == 8


def test_a_farm_counts_once_for_each_episode(hub):
    first = hub.decide(hub.phone.send(observed_at=ago(100)), "suspected")
    hub.decide(hub.phone.send(observed_at=ago(80)), "lab-confirmed")
    for days in (110, 70):  # Unreviewed repeats neither count nor move the date.
        hub.phone.send(observed_at=ago(days))
    assert (cases(), str(Case.objects.get().first_on)) == ([("lsd", "lab-confirmed")], ago(100))
    hub.decide(first, "rejected")
    hub.decide(hub.phone.send(observed_at=ago(10)))
    hub.phone.send("fmd")
    assert cases() == [
        ("fmd", "unreviewed"),
        ("lsd", "lab-confirmed"),
        ("lsd", "unreviewed"),
        ("lsd", "vet-confirmed"),
    ]


def test_the_map_and_the_curves_agree_with_the_reports(hub):
    rows = [
        "A,1,30,2024-01-03,confirmed",
        "A,1,30,2024-01-09,confirmed",
        "B,,,2024-01-07,suspected",
    ]
    rows += ["C,1.01,30,2024-01-08,unreviewed", "D,1,30,2024-01-03,rejected", "E,9,9,,confirmed"]
    imported("\n".join(["farm,lat,lon,date,status", *rows]), disease="lsd")
    assert curves.weekly(Case.objects.all()) == {
        "lsd": {
            date(2024, 1, 1): {"vet-confirmed": 1, "suspected": 1},
            date(2024, 1, 8): {"unreviewed": 1},
        }
    }
    trends = hub.vet.get("/hub/trends/?since=2024-01-01").text
    assert "Week of 1 Jan 2024: 1 suspected" in trends.partition("no vet has reviewed")[0]
    assert "Week of 8 Jan 2024: 1 unreviewed" in trends.partition("no vet has reviewed")[2]
    assert "in no week <strong>1<" in trends
    assert re.search(r" suspected</td><td>0</td><td>1<", hub.vet.get("/hub/map/").text)

    data = hub.vet.get(f"/hub/map/data/?{WORLD}&zoom=6&reach=50&until=2024-12-31").json()
    (spot,) = data["spots"]
    assert (spot["states"], spot["place"]) == ({"unreviewed": 1, "vet-confirmed": 1}, [1.005, 30])
    assert data["zones"]["centres"] == [["lsd", 1, 30]]
    square = f"/hub/map/square/?{WORLD}&zoom=6&row={spot['row']}&column={spot['column']}"
    assert [case["farm"] for case in hub.vet.get(square).json()["cases"]] == ["C", "A"]
    assert hub.vet.get(f"/hub/map/data/?{WORLD}&zoom=1&disease=fmd").json()["spots"] == []


def test_tiles_are_off_until_an_administrator_names_a_server(hub):
    fields = dict(
        re.findall(r'name="(\w+_km)" value="(\d+)', hub.administrator.get("/hub/settings/").text)
    )
    assert hub.vet.get("/hub/map/")["Content-Security-Policy"].endswith("data:")
    for url, status in (
        ("https://a.test; x/{z}/{x}/{y}", 422),
        ("https://a.test/{z}/{x}/{y}", 302),
    ):
        assert (
            hub.administrator.post("/hub/settings/", fields | {"tile_url": url}).status_code
            == status
        )
    assert hub.vet.get("/hub/map/")["Content-Security-Policy"].endswith("data: https://a.test")


def test_thinning_the_links_changes_no_cluster():
    rng = np.random.default_rng(0)
    places = rng.uniform((59, 177), (62, 183), (1500, 2))  # Across the 180th meridian.
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    days = np.sort(rng.integers(0, 900, len(places)))
    km = haversine_distances(np.radians(places)) * 6371
    apart = np.maximum(km / 20, abs(days[:, None] - days) / 28)
    plain = DBSCAN(eps=1, min_samples=3, metric="precomputed").fit_predict(apart)
    assert plain.max() > 50
    assert dbscan.labels(places, days, 20, 28).tolist() == plain.tolist()


def test_clusters_follow_each_diseases_radius_and_incubation(hub):
    def report(km, days, disease, state="suspected"):
        sent = hub.phone.send(disease, farm=f"Farm {km}", place=near(km), observed_at=ago(days))
        return sent if state == "unreviewed" else hub.decide(sent, state, disease)

    def found():
        clusters.refresh()
        return list(Cluster.objects.values_list("id", "disease", "farms"))

    for disease in ("lsd", "fmd"):
        for km, days in ((0, 50), (0, 49), (15, 25)):
            report(km, days, disease)
        report(16, 20, disease, "unreviewed")
        report(17, 20, disease, "rejected")
    assert found() == []
    third = report(30, 1, "lsd")
    report(30, 1, "fmd")
    ((number, *facts),) = found()
    assert facts == ["lsd", 3]
    fourth = report(45, 0, "lsd")
    assert found() == [(number, "lsd", 4)]
    (circle,) = hub.vet.get(f"/hub/map/data/?{WORLD}&zoom=3").json()["clusters"]
    assert (circle["id"], round(circle["km"], 1)) == (number, 22.5)
    assert "Active" in hub.vet.get("/hub/clusters/").text
    hub.decide(fourth, "rejected")
    hub.decide(third, "rejected")
    assert found() == []


@pytest.fixture
def receiver():
    """A server that gives the statuses in `answers`, and then 204."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.heard.append((self.path, body, dict(self.headers)))
            self.send_response(server.answers.pop(0) if server.answers else 204)
            self.send_header("Location", "/elsewhere")
            self.send_header("Retry-After", server.retry_after)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.answers, server.retry_after = [], [], "soon"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_webhooks_are_signed_retried_and_carry_only_ids(hub, receiver):
    assert hub.administrator.post("/hub/webhooks/", {"url": "file:///x"}).status_code == 422
    hub.administrator.post("/hub/webhooks/", {"url": f"http://127.0.0.1:{receiver.server_port}/in"})
    report = hub.phone.send(place=near())
    receiver.answers = [500, 307]
    for tries in (1, 2, 3):
        webhooks.deliver_due()
        webhooks.deliver_due()  # It is not due again yet.
        assert len(receiver.heard) == tries
        Delivery.objects.exclude(due_at=None).update(due_at=timezone.now())
    assert len({(path, headers["webhook-id"]) for path, _, headers in receiver.heard}) == 1

    for state in ("suspected", "vet-confirmed", "lab-confirmed"):
        hub.decide(report, state)
    hub.decide(hub.phone.send(place=near()))  # The same farm again is no news.
    old = [f"9,{east},2016-05-01" for east in (9, 9.1, 9.2)]
    rows = ["lat,lon,date", f"0,30.1,{ago(1)}", f"0,30.2,{ago(1)}", *old]
    imported("\n".join(rows), disease="lsd", state="suspected")
    clusters.refresh()
    webhooks.deliver_due()
    verifier = standardwebhooks.Webhook(Webhook.objects.get().secret)
    events = [verifier.verify(body, headers) for _, body, headers in receiver.heard[2:]]
    kinds = ["case.unreviewed", "case.suspected", "case.confirmed", "cluster.detected"]
    assert [event["type"] for event in events] == kinds
    link = f"{hub.config.url}hub/reports/{report['id']}/"
    assert events[2]["data"] == {"report_id": report["id"], "url": link}
    assert events[3]["data"].keys() == {"cluster_id", "url"}
    assert hub.vet.get(events[3]["data"]["url"]).status_code == 200


def test_a_webhooks_password_is_sent_and_never_shown(hub, receiver):
    url = f"http://lab:p%40ss%3Aw%C3%B6rd@127.0.0.1:{receiver.server_port}/in"
    hub.administrator.post("/hub/webhooks/", {"url": url})
    hub.phone.send()
    webhooks.deliver_due()
    ((path, _, headers),) = receiver.heard
    assert (path, headers["Host"]) == ("/in", f"127.0.0.1:{receiver.server_port}")
    assert headers["Authorization"] == f"Basic {b64encode('lab:p@ss:wörd'.encode()).decode()}"
    assert "p%40ss" not in hub.administrator.get("/hub/systems/").text


def test_a_receiver_can_ask_for_a_pause_or_a_stop(hub, receiver):
    def heard_after_an_event():
        webhooks.announce("ping", "")
        webhooks.deliver_due()
        return len(receiver.heard)

    url, hour = f"http://127.0.0.1:{receiver.server_port}/", timedelta(hours=1)
    webhook = Webhook.objects.create(url=url, secret=webhooks.new_secret())
    in_two_hours = http_date((timezone.now() + 2 * hour).timestamp())
    for header, hours in (("3600", 1), (in_two_hours, 2), ("9" * 400, 24)):
        receiver.heard, receiver.answers, receiver.retry_after = [], [429], header
        assert (heard_after_an_event(), heard_after_an_event()) == (1, 1)
        assert round((Webhook.objects.get().paused_until - timezone.now()) / hour, 1) == hours
        webhooks.resume(webhook)

    receiver.heard, receiver.answers = [], [410]
    assert (heard_after_an_event(), heard_after_an_event()) == (1, 1)
    assert "410 Gone" in hub.administrator.get("/hub/systems/").text
    hub.administrator.post(f"/hub/webhooks/{webhook.id}/ping/")
    webhooks.deliver_due()
    assert Delivery.objects.exclude(delivered_at=None).count() == Delivery.objects.count() == 8


def test_a_year_in_trends_is_the_calendar_year(hub):
    days = ("2015-12-31", "2016-01-01", "2016-12-31", "2018-12-31")
    rows = [f"{north},30,{day}" for north, day in enumerate(days)]
    imported("\n".join(["lat,lon,date", *rows]), disease="lsd", state="suspected")
    links = re.findall(r'href="(\?since[^"]+)">(\d+)', hub.vet.get("/hub/trends/").text)
    assert [year for _, year in links] == ["2015", "2016", "2018"]
    assert "Suspected <strong>2<" in hub.vet.get(f"/hub/trends/{html.unescape(links[1][0])}").text


def test_a_protection_zone_is_no_wider_than_its_surveillance_zone(hub):
    def save(protection):
        fields = model_to_dict(Hub.objects.get())
        return hub.administrator.post("/hub/settings/", fields | {"fmd_protection_km": protection})

    assert "cannot be wider" in save(10.5).text
    assert save(10).status_code == 302


def test_each_listed_outbreak_counts_and_two_sources_count_it_once(hub):
    def days():
        return sorted(case.first_on.day for case in Case.objects.all())

    header = "Id,latitude,longitude,localityName,observationDate,reportingDate\n"
    for rows in ([(1, 1), (2, 1)], [(3, 20)]):
        table = "".join(f"{n},41.5,20.2,Boceve,{day:02}/08/2016,\n" for n, day in rows)
        imported(header + table, disease="lsd", state="suspected")
    assert days() == [1, 1, 20]
    other = [f"41.501,20.2,BOCEVE,{day}" for day in ("2016-08-21", "2016-08-01", "2016-10-09")]
    imported("\n".join(["lat,lon,village,date", *other]), disease="lsd", state="suspected")
    assert days() == [1, 1, 9, 20]

    exported = hub.vet.get("/hub/export/download/?format=csv").getvalue()
    Report.objects.all().delete()  # As another hub would be.
    Farm.objects.all().delete()
    assert (imported(exported).added, days()) == (6, [1, 1, 9, 20])
