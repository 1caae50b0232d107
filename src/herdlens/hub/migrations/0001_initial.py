import uuid

import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "username",
                    models.CharField(
                        max_length=60,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="user name",
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=100, verbose_name="full name")),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("reporter", "Reporter"),
                            ("vet", "Vet"),
                            ("administrator", "Administrator"),
                        ],
                        default="reporter",
                        max_length=20,
                    ),
                ),
                ("is_active", models.BooleanField(default=True, verbose_name="may sign in")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token_digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_contact", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("name", models.CharField(max_length=100, verbose_name="name of the system")),
                (
                    "may_read",
                    models.BooleanField(
                        default=False, verbose_name="may also read reports and clusters"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file_name", models.CharField(max_length=255)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("added", models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Erased",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("to_sweep", models.BooleanField(db_index=True, default=True)),
            ],
        ),
        migrations.CreateModel(
            name="Farm",
            fields=[
                ("latitude", models.FloatField(null=True)),
                ("longitude", models.FloatField(null=True)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(db_index=True, max_length=200)),
                ("cell", models.IntegerField(db_index=True, null=True)),
                ("namesakes", models.CharField(db_index=True, max_length=220)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Hub",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("identity", models.UUIDField(default=uuid.uuid4)),
                ("setup_digest", models.CharField(blank=True, max_length=64)),
                ("start_model", models.TextField(blank=True)),
                ("cases_revision", models.BigIntegerField(default=0)),
                ("clusters_revision", models.BigIntegerField(default=0)),
                (
                    "lsd_protection_km",
                    models.FloatField(
                        default=20,
                        validators=[
                            django.core.validators.MinValueValidator(0.1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                        verbose_name="LSD protection zone, km",
                    ),
                ),
                (
                    "lsd_surveillance_km",
                    models.FloatField(
                        default=50,
                        validators=[
                            django.core.validators.MinValueValidator(0.1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                        verbose_name="LSD surveillance zone, km",
                    ),
                ),
                (
                    "lsd_cluster_km",
                    models.FloatField(
                        default=20,
                        validators=[
                            django.core.validators.MinValueValidator(0.1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                        verbose_name="LSD cluster radius, km",
                    ),
                ),
                (
                    "fmd_protection_km",
                    models.FloatField(
                        default=3,
                        validators=[
                            django.core.validators.MinValueValidator(0.1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                        verbose_name="FMD protection zone, km",
                    ),
                ),
                (
                    "fmd_surveillance_km",
                    models.FloatField(
                        default=10,
                        validators=[
                            django.core.validators.MinValueValidator(0.1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                        verbose_name="FMD surveillance zone, km",
                    ),
                ),
                (
                    "fmd_cluster_km",
                    models.FloatField(
                        default=10,
                        validators=[
                            django.core.validators.MinValueValidator(0.1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                        verbose_name="FMD cluster radius, km",
                    ),
                ),
                (
                    "tile_url",
                    models.CharField(
                        blank=True, max_length=500, verbose_name="address of map tiles"
                    ),
                ),
                (
                    "tile_credit",
                    models.CharField(
                        blank=True, max_length=200, verbose_name="credit for the tiles"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
            ],
            options={
                "ordering": ("name",),
            },
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", models.CharField(max_length=500, verbose_name="address")),
                ("secret", models.CharField(max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name="Phone",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token_digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_contact", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("name", models.CharField(blank=True, max_length=100)),
                ("model", models.CharField(blank=True, max_length=200)),
                (
                    "reporter",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="phones",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="phones",
                        to="hub.team",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model_id", models.TextField()),
                ("digest", models.CharField(max_length=64)),
                ("description", models.TextField()),
                ("published_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                (
                    "by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                ("latitude", models.FloatField(null=True)),
                ("longitude", models.FloatField(null=True)),
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("phone", "Phone report"),
                            ("record", "Imported record"),
                            ("screening", "Imported screening result"),
                        ],
                        max_length=10,
                    ),
                ),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("observed_on", models.DateField(null=True)),
                ("farm_name", models.CharField(blank=True, max_length=200)),
                ("ear_tag", models.CharField(blank=True, max_length=200)),
                ("concern", models.CharField(max_length=20)),
                ("urgency", models.SmallIntegerField()),
                ("waiting", models.BooleanField(default=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("rejected", "Rejected"),
                            ("unreviewed", "Unreviewed"),
                            ("suspected", "Suspected"),
                            ("vet-confirmed", "Vet-confirmed"),
                            ("lab-confirmed", "Laboratory-confirmed"),
                        ],
                        default="unreviewed",
                        max_length=20,
                    ),
                ),
                (
                    "disease",
                    models.CharField(
                        blank=True,
                        choices=[("lsd", "Lumpy skin disease"), ("fmd", "Foot-and-mouth disease")],
                        max_length=10,
                    ),
                ),
                ("version", models.IntegerField(default=0)),
                ("message", models.TextField(blank=True)),
                ("digest", models.CharField(max_length=64)),
                ("details", models.JSONField()),
                (
                    "batch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="reports",
                        to="hub.batch",
                    ),
                ),
                (
                    "farm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reports",
                        to="hub.farm",
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="merged",
                        to="hub.report",
                    ),
                ),
                (
                    "phone",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reports",
                        to="hub.phone",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="hub.team"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("summary", models.TextField()),
                (
                    "state",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("rejected", "Rejected"),
                            ("unreviewed", "Unreviewed"),
                            ("suspected", "Suspected"),
                            ("vet-confirmed", "Vet-confirmed"),
                            ("lab-confirmed", "Laboratory-confirmed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("message", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                (
                    "by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "report",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="history",
                        to="hub.report",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Cluster",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "disease",
                    models.CharField(
                        choices=[("lsd", "Lumpy skin disease"), ("fmd", "Foot-and-mouth disease")],
                        max_length=10,
                    ),
                ),
                ("farms", models.IntegerField()),
                ("confirmed_farms", models.IntegerField()),
                ("first_on", models.DateField()),
                ("last_on", models.DateField()),
                ("latitude", models.FloatField()),
                ("longitude", models.FloatField()),
                ("radius_km", models.FloatField()),
                (
                    "first_report",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="hub.report",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=40, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                (
                    "reporter",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="hub.team",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="farm",
            name="team",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="hub.team",
            ),
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "disease",
                    models.CharField(
                        choices=[("lsd", "Lumpy skin disease"), ("fmd", "Foot-and-mouth disease")],
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("rejected", "Rejected"),
                            ("unreviewed", "Unreviewed"),
                            ("suspected", "Suspected"),
                            ("vet-confirmed", "Vet-confirmed"),
                            ("lab-confirmed", "Laboratory-confirmed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("first_on", models.DateField(db_index=True, null=True)),
                ("last_on", models.DateField(null=True)),
                ("week", models.DateField(null=True)),
                ("latitude", models.FloatField(null=True)),
                ("longitude", models.FloatField(null=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="cases",
                        to="hub.cluster",
                    ),
                ),
                (
                    "farm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cases",
                        to="hub.farm",
                    ),
                ),
                (
                    "report",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="hub.report",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="hub.team",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event_id", models.UUIDField()),
                ("event", models.CharField(max_length=30)),
                ("subject", models.CharField(max_length=36)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.IntegerField(default=0)),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, null=True
                    ),
                ),
                ("delivered_at", models.DateTimeField(null=True)),
                ("problem", models.CharField(blank=True, max_length=200)),
                (
                    "webhook",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="hub.webhook",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Photo",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("photo_id", models.UUIDField()),
                ("sent", models.JSONField()),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("to_screen", models.BooleanField(default=False)),
                ("screening", models.JSONField(null=True)),
                ("choice", models.CharField(blank=True, max_length=20)),
                ("label", models.CharField(blank=True, max_length=20)),
                ("morphology", models.CharField(blank=True, max_length=200)),
                (
                    "report",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="photos",
                        to="hub.report",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
                "indexes": [
                    models.Index(
                        condition=models.Q(("to_screen", True)), fields=["id"], name="to_screen"
                    ),
                    models.Index(fields=["report", "label", "digest"], name="classes"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("report", "photo_id"), name="photo_once")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="report",
            index=models.Index(
                condition=models.Q(("waiting", True)),
                fields=["-urgency", "received_at", "id", "disease", "team", "observed_on"],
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
                ],
                name="latest",
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                fields=["disease", "state", "week", "first_on", "team", "latitude", "longitude"],
                name="counting",
            ),
        ),
    ]
