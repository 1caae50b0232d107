from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("hub", "0004_unlink_merged_verdicts"),
    ]

    operations = [
        migrations.AddField(
            model_name="webhook",
            name="disabled_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="webhook",
            name="paused_until",
            field=models.DateTimeField(null=True),
        ),
    ]
