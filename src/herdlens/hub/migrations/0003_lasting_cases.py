import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("hub", "0002_count_links"),
    ]

    operations = [
        migrations.CreateModel(
            name="CaseEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("summary", models.TextField()),
                ("note", models.TextField(blank=True)),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="MailServer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("host", models.CharField(max_length=253, verbose_name="server")),
                (
                    "port",
                    models.PositiveIntegerField(
                        default=587,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(65535),
                        ],
                    ),
                ),
                (
                    "security",
                    models.CharField(
                        choices=[
                            ("starttls", "STARTTLS, usually on port 587"),
                            ("tls", "TLS, usually on port 465"),
                            ("none", "None, for a server on this computer"),
                        ],
                        default="starttls",
                        max_length=10,
                        verbose_name="encryption",
                    ),
                ),
                (
                    "username",
                    models.CharField(blank=True, max_length=200, verbose_name="user name"),
                ),
                ("password", models.CharField(blank=True, max_length=200)),
                ("sender", models.EmailField(max_length=254, verbose_name="sender's address")),
                ("problem", models.CharField(blank=True, max_length=200)),
            ],
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=80)),
                ("sent_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=60)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("skin", "Skin lump or scab"),
                            ("epithelium", "Epithelium or blister fluid"),
                            ("swab", "Swab"),
                            ("blood", "Whole blood"),
                            ("serum", "Serum"),
                            ("other", "Other"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "test",
                    models.CharField(
                        choices=[
                            ("pcr", "PCR"),
                            ("antigen", "Antigen"),
                            ("isolation", "Virus isolation"),
                            ("antibody", "Antibodies"),
                            ("other", "Other"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "disease",
                    models.CharField(
                        choices=[("lsd", "Lumpy skin disease"), ("fmd", "Foot-and-mouth disease")],
                        max_length=10,
                    ),
                ),
                ("taken_on", models.DateField()),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("awaited", "Awaited"),
                            ("positive", "Positive"),
                            ("negative", "Negative"),
                            ("inconclusive", "Inconclusive"),
                            ("vaccine", "Vaccine strain or vaccine antibodies"),
                        ],
                        db_index=True,
                        default="awaited",
                        max_length=20,
                    ),
                ),
                ("result_on", models.DateField(null=True)),
                ("serotype", models.CharField(blank=True, max_length=60)),
            ],
            options={
                "ordering": ("taken_on", "id"),
            },
        ),
        migrations.CreateModel(
            name="Visit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("visited_on", models.DateField()),
                ("examined", models.IntegerField(null=True)),
                ("at_risk", models.IntegerField(null=True)),
                ("sick", models.IntegerField(null=True)),
                ("dead", models.IntegerField(null=True)),
                ("destroyed", models.IntegerField(null=True)),
                ("slaughtered", models.IntegerField(null=True)),
                ("vaccinated", models.IntegerField(null=True)),
                ("notes", models.TextField(blank=True)),
            ],
            options={
                "ordering": ("visited_on", "id"),
            },
        ),
        migrations.RemoveIndex(
            model_name="case",
            name="counting",
        ),
        migrations.RemoveIndex(
            model_name="report",
            name="queue",
        ),
        migrations.RemoveIndex(
            model_name="report",
            name="latest",
        ),
        migrations.AddField(
            model_name="case",
            name="admin1",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="case",
            name="assignee",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="cases",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="at_risk",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="closed_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="counted",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="case",
            name="counted_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="country",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="case",
            name="counts",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="case",
            name="dead",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="due_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="ended_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="case",
            name="farm_name",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="case",
            name="index_report",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="opened",
                to="hub.report",
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="lab_result",
            field=models.CharField(
                blank=True,
                choices=[
                    ("awaited", "Awaited"),
                    ("positive", "Positive"),
                    ("negative", "Negative"),
                    ("inconclusive", "Inconclusive"),
                    ("vaccine", "Vaccine strain or vaccine antibodies"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="merged_into",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="merged",
                to="hub.case",
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="serotype",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="case",
            name="sick",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="farm",
            name="admin1",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="farm",
            name="country",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="farm",
            name="display_name",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="farm",
            name="merged_into",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="merged",
                to="hub.farm",
            ),
        ),
        migrations.AddField(
            model_name="farm",
            name="registered",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="hub",
            name="cases_outdated",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="report",
            name="admin1",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="report",
            name="callback_digits",
            field=models.CharField(blank=True, max_length=30),
        ),
        migrations.AddField(
            model_name="report",
            name="case",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="reports",
                to="hub.case",
            ),
        ),
        migrations.AddField(
            model_name="report",
            name="condition",
            field=models.CharField(blank=True, max_length=60),
        ),
        migrations.AddField(
            model_name="report",
            name="country",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="report",
            name="reviewed_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="verdicts",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="team",
            name="admin1",
            field=models.CharField(
                blank=True,
                help_text="The province, region or district under which its cases are counted.",
                max_length=200,
                verbose_name="area",
            ),
        ),
        migrations.AddField(
            model_name="team",
            name="country",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="user",
            name="email",
            field=models.EmailField(blank=True, max_length=254, verbose_name="e-mail address"),
        ),
        migrations.AddField(
            model_name="user",
            name="email_tasks",
            field=models.BooleanField(
                default=False, verbose_name="send me the cases that are assigned to me"
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="email_team",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="hub.team",
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="email_urgent",
            field=models.BooleanField(default=False, verbose_name="send me urgent reports"),
        ),
        migrations.AlterField(
            model_name="case",
            name="first_on",
            field=models.DateField(null=True),
        ),
        migrations.AlterField(
            model_name="case",
            name="report",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="hub.report",
            ),
        ),
        migrations.AlterField(
            model_name="case",
            name="team",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                to="hub.team",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                fields=[
                    "counted",
                    "disease",
                    "state",
                    "week",
                    "first_on",
                    "team",
                    "latitude",
                    "longitude",
                    "country",
                    "admin1",
                    "ended_on",
                    "closed_on",
                ],
                name="counting",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                fields=[
                    "counted",
                    "first_on",
                    "id",
                    "disease",
                    "state",
                    "team",
                    "country",
                    "admin1",
                    "ended_on",
                    "closed_on",
                    "assignee",
                    "farm_name",
                    "merged_into",
                ],
                name="case_list",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                fields=[
                    "country",
                    "admin1",
                    "disease",
                    "counted",
                    "state",
                    "first_on",
                    "ended_on",
                    "team",
                    "counted_on",
                    "at_risk",
                    "sick",
                    "dead",
                ],
                name="case_areas",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("due_on__isnull", False)), fields=["due_on"], name="visits_due"
            ),
        ),
        migrations.AddIndex(
            model_name="farm",
            index=models.Index(fields=["latitude", "longitude"], name="farm_places"),
        ),
        migrations.AddIndex(
            model_name="farm",
            index=models.Index(
                fields=["display_name", "id", "merged_into", "team", "country", "admin1"],
                name="farm_list",
            ),
        ),
        migrations.AddIndex(
            model_name="report",
            index=models.Index(
                condition=models.Q(("waiting", True)),
                fields=[
                    "-urgency",
                    "received_at",
                    "id",
                    "disease",
                    "team",
                    "observed_on",
                    "country",
                    "admin1",
                    "origin",
                ],
                name="queue",
            ),
        ),
        migrations.AddIndex(
            model_name="report",
            index=models.Index(
                fields=[
                    "-received_at",
                    "id",
                    "state",
                    "disease",
                    "team",
                    "observed_on",
                    "farm_name",
                    "ear_tag",
                    "waiting",
                    "country",
                    "admin1",
                    "callback_digits",
                    "case",
                ],
                name="latest",
            ),
        ),
        migrations.AddField(
            model_name="caseentry",
            name="by",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="case_entries",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="caseentry",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="history", to="hub.case"
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notifications",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="samples",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="samples", to="hub.case"
            ),
        ),
        migrations.AddField(
            model_name="visit",
            name="by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="visits",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="visit",
            name="case",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="visits",
                to="hub.case",
            ),
        ),
        migrations.AddField(
            model_name="visit",
            name="farm",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="visits",
                to="hub.farm",
            ),
        ),
        migrations.AddConstraint(
            model_name="notification",
            constraint=models.UniqueConstraint(fields=("user", "key"), name="notified_once"),
        ),
        migrations.AddConstraint(
            model_name="visit",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("case", None), ("farm__isnull", False)),
                    models.Q(("case__isnull", False), ("farm", None)),
                    _connector="OR",
                ),
                name="visit_of_case_or_farm",
            ),
        ),
    ]
