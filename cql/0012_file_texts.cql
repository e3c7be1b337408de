CREATE TABLE IF NOT EXISTS file_texts (
    shelf text,
    number int,
    source text,
    texts blob,
    PRIMARY KEY (shelf, number)
) WITH comment = 'The text that was read from the attachments of each message';
