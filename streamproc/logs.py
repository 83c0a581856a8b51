"""One log on standard error, for our messages and for those of the libraries."""

import logging
import sys

import structlog
from structlog.stdlib import ProcessorFormatter
from structlog.typing import Processor


def log_for_people() -> None:
    """Commands say what happens in plain lines, and report the Kafka clients' failures themselves."""
    handler = logging.StreamHandler()
    handler.setFormatter(_formatter([], structlog.dev.ConsoleRenderer(colors=False, pad_event_to=0)))
    logging.root.handlers = [handler]
    for library in "kafka", "aiokafka":
        logging.getLogger(library).setLevel(logging.CRITICAL)


def service_handler() -> logging.Handler:
    """The worker writes JSON lines, or aligned text on a terminal."""
    fields: list[Processor] = [
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.setFormatter(_formatter(fields, renderer))
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    return handler


def _formatter(fields: list[Processor], renderer: Processor) -> logging.Formatter:
    structlog.configure(
        processors=[*fields, ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    logging.getLogger("streamproc").setLevel(logging.INFO)
    return ProcessorFormatter(
        foreign_pre_chain=fields, processors=[ProcessorFormatter.remove_processors_meta, renderer]
    )
