"""One log, for our messages and for those of the libraries."""

import logging
import sys

import structlog
from structlog.stdlib import ProcessorFormatter
from structlog.typing import Processor


def log_for_people() -> None:
    """Commands say what happens in plain lines, and report the Kafka clients' failures themselves."""
    _install(logging.StreamHandler(), [], structlog.dev.ConsoleRenderer(colors=False, pad_event_to=0))
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


def log_for_service() -> None:
    """JSON lines, or aligned text on a terminal, at the level and to the place that Faust was given."""
    handler = logging.root.handlers[0]
    logging.root.setLevel(handler.level or logging.root.level)  # Faust's spinner has lowered it to DEBUG
    handler.setLevel(logging.NOTSET)
    fields: list[Processor] = [
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    terminal = sys.stderr.isatty() and not isinstance(handler, logging.FileHandler)
    _install(
        handler, fields, structlog.dev.ConsoleRenderer() if terminal else structlog.processors.JSONRenderer()
    )


def _install(handler: logging.Handler, fields: list[Processor], renderer: Processor) -> None:
    structlog.configure(
        processors=[*fields, ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    processors = [ProcessorFormatter.remove_processors_meta, renderer]
    handler.setFormatter(ProcessorFormatter(foreign_pre_chain=fields, processors=processors))
    logging.root.handlers = [handler]
    logging.getLogger("streamproc").setLevel(logging.INFO)
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
