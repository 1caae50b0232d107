from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("hub", "0005_webhook_pauses"),
    ]

    operations = [
        migrations.CreateModel(
            name="Condition",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=60)),
                ("label", models.CharField(max_length=60, unique=True)),
                ("advice", models.TextField(blank=True, max_length=2000)),
            ],
            options={
                "ordering": ("label",),
            },
        ),
        migrations.AddField(
            model_name="release",
            name="comparison",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="release",
            name="scored_animals",
            field=models.IntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="photo",
            name="choice",
            field=models.CharField(blank=True, max_length=60),
        ),
        migrations.AlterField(
            model_name="photo",
            name="label",
            field=models.CharField(blank=True, max_length=60),
        ),
        migrations.AlterField(
            model_name="release",
            name="published_at",
            field=models.DateTimeField(null=True),
        ),
    ]
