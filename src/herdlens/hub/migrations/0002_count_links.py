from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("hub", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="links",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
