"""A real SMTP server, aiosmtpd, that delivers into a Maildir.

A recipient whose name is a number, such as 550@example.com, is refused with that code. A message for
slow@example.com is stored at once and confirmed late.
"""

import argparse
import asyncio
import ssl

from aiosmtpd.handlers import Mailbox
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

SLOW_SECONDS = 12


class Handler(Mailbox):
    async def handle_RCPT(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        name = address.partition("@")[0]
        if name.isdigit():
            return f"{name} not for this recipient"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        answer = await super().handle_DATA(server, session, envelope)
        if "slow@example.com" in envelope.rcpt_tos:
            await asyncio.sleep(SLOW_SECONDS)
        return answer


async def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("port", type=int)
    parser.add_argument("maildir")
    parser.add_argument("--tls", choices=["implicit", "starttls"])
    parser.add_argument("--certificate", help="a PEM file with the certificate and its key")
    parser.add_argument("--password", help="refuse mail from whoever has not given this")
    args = parser.parse_args()

    context = None
    if args.tls:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(args.certificate)

    def authenticate(
        server: SMTP, session: Session, envelope: Envelope, mechanism: str, given: LoginPassword
    ) -> AuthResult:
        return AuthResult(success=given.password.decode() == args.password, handled=False)

    handler = Handler(args.maildir)
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(
            handler,
            hostname="localhost",
            tls_context=context if args.tls == "starttls" else None,
            auth_require_tls=args.tls == "starttls",
            auth_required=args.password is not None,
            authenticator=authenticate,
        ),
        "127.0.0.1",
        args.port,
        ssl=context if args.tls == "implicit" else None,
    )
    await server.serve_forever()


asyncio.run(main())
