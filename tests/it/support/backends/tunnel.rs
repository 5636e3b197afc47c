//! An HTTPS proxy that leads every tunnel to one port on loopback, so that no name is ever resolved.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

/// Serves until the tests end, and returns its URL.
pub fn proxy_to(port: u16) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || tunnel(&client, port));
        }
    });
    url
}

fn tunnel(mut client: &TcpStream, port: u16) -> io::Result<()> {
    // The client says no more until its CONNECT is answered, so the buffer swallows nothing.
    for line in BufReader::new(client).lines() {
        if line?.is_empty() {
            break;
        }
    }
    let server = TcpStream::connect(("127.0.0.1", port))?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    thread::scope(|scope| {
        scope.spawn(|| pass_on(client, &server));
        pass_on(&server, client);
    });
    Ok(())
}

fn pass_on(mut from: &TcpStream, mut to: &TcpStream) {
    let _ = to.set_nodelay(true);
    let _ = io::copy(&mut from, &mut to);
    let _ = to.shutdown(Shutdown::Write);
}
