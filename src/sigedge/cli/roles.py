"""Commands whose files each come with a role."""

import click


class FileRoles(click.Command):
    """Lets an option such as --clean take all the files after it, and refuses files that have no role."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        roles = [one.opts[0] for one in self.params if one.metavar == "FILES"]
        spelled_out, role = [], None
        for previous, word in zip(["", *args], args, strict=False):
            if word.startswith("-"):
                role = next((one for one in roles if one == word.split("=")[0]), None)
            elif role and previous != role:
                spelled_out.append(role)
            spelled_out.append(word)
        ctx.allow_extra_args = True
        stray = super().parse_args(ctx, spelled_out)
        if stray:
            raise click.UsageError(
                f"Say what {stray[0]} is, by putting one of {', '.join(roles)} before it. "
                "A file in the wrong role, such as a noisy one taken as clean, "
                "would spoil the result unseen.",
                ctx,
            )
        return stray
