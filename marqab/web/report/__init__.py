"""The report to publish: one document, shown as a page or written as HTML or DOCX."""
